"""What a card could do with a kernel, worked out from its data sheet and the kernel's counts."""

import math
from dataclasses import dataclass

WAVE = 64
SIMDS = 4  # in a CU. Each takes four cycles over a wave's instruction
MOST_WAVES = 8  # on a SIMD
VGPRS = 512  # of a SIMD's lane, given out in eights
TRANSCENDENTAL_SLOTS = 4

# Of a trip to memory under load. It is an assumption, not a measurement.
LATENCY_NS = 700


@dataclass(frozen=True)
class Block:
    """The instructions of all its waves, the bytes that they move, and its dependent trips."""

    scalar: int
    vector: int
    transcendental: int
    lds: int
    memory: int
    bytes: int
    vector_trips: int
    scalar_trips: int

    @property
    def vector_slots(self) -> int:
        return self.vector + TRANSCENDENTAL_SLOTS * self.transcendental


@dataclass(frozen=True)
class Launch:
    symbol: str
    blocks: int
    threads: int
    vgprs: int
    lds: int

    @property
    def waves(self) -> int:
        return self.threads // WAVE


@dataclass(frozen=True)
class Card:
    name: str
    compute_units: int
    gigahertz: float
    bytes_per_ns: float
    lds: int
    lds_granule: int

    @property
    def slots_per_byte(self) -> float:
        """The vector instructions that it can issue for one lane while memory moves a byte."""
        return self.compute_units * WAVE * self.gigahertz / self.bytes_per_ns

    def resident_blocks(self, launch: Launch) -> int:
        """On one CU."""
        waves = min(VGPRS // (8 * math.ceil(launch.vgprs / 8)), MOST_WAVES)
        granules = max(math.ceil(launch.lds / self.lds_granule), 1)
        return min(SIMDS * waves // launch.waves, self.lds // self.lds_granule // granules)

    def waves_per_simd(self, launch: Launch) -> float:
        return self.resident_blocks(launch) * launch.waves / SIMDS

    def holds_at_once(self, launch: Launch) -> bool:
        return launch.blocks <= self.compute_units * self.resident_blocks(launch)

    def cover(self, launch: Launch, block: Block) -> float:
        """Little's law: for how long a CU's blocks can keep the memory busy, or the SIMDs if
        those are slower, over how long they live. None of a block's trips and instructions
        overlap."""
        issued = block.vector_slots + block.scalar + block.lds + block.memory
        issuing = 4 * issued / launch.waves / self.gigahertz
        life = block.vector_trips * LATENCY_NS + issuing
        moving = block.bytes * self.compute_units / self.bytes_per_ns
        computing = block.vector_slots / self.gigahertz
        resident = min(self.resident_blocks(launch), launch.blocks / self.compute_units)
        return resident * max(moving, computing) / life


CARDS = {
    "gfx942": Card("MI300X", 304, 2.1, 5300, lds=64 << 10, lds_granule=512),
    "gfx950": Card("MI355X", 256, 2.4, 8000, lds=160 << 10, lds_granule=1280),
}
