echo "ops_profiler sum --shape 4x6 --dim 1" >calls.txt
