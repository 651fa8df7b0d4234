"""What each kernel of a HIP build uses, and what the interpreter counts of it."""
