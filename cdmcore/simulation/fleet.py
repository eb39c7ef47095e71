"""The made-up satellites that simulated conjunctions happen to, on circular orbits."""

from dataclasses import dataclass

import numpy as np

from cdmcore.arrays import Floats
from cdmcore.orbits.elements import EARTH_GM_M3_S2

EARTH_RADIUS_M = 6_378_137.0  # WGS 84
FIRST_SATELLITE_ID = 90001  # no catalogued object has a number in the 90000s


@dataclass(frozen=True)
class SimulatedSatellite:
    id: str
    name: str
    radius_m: float
    orbit_radius_m: float
    inclination_rad: float
    node_rad: float

    @property
    def speed_m_s(self) -> float:
        return np.sqrt(EARTH_GM_M3_S2 / self.orbit_radius_m)

    def rtn_axes(self, unix_time_s: Floats) -> Floats:
        """Give the radial, transverse and normal unit vectors as rows, at each time."""
        node = np.array([np.cos(self.node_rad), np.sin(self.node_rad), 0])
        normal = np.sin(self.inclination_rad) * np.array([node[1], -node[0], 0]) + [0, 0, np.cos(self.inclination_rad)]
        ahead = np.cross(normal, node)
        angle = (unix_time_s * self.speed_m_s / self.orbit_radius_m)[:, None]
        cos, sin = np.cos(angle), np.sin(angle)
        return np.stack([cos * node + sin * ahead, cos * ahead - sin * node, np.tile(normal, (len(angle), 1))], axis=1)


def simulated_fleet(count: int) -> list[SimulatedSatellite]:
    """The same satellites for every seed, so that one settings file fits any simulation."""
    random = np.random.default_rng(0)
    return [
        SimulatedSatellite(
            id=str(FIRST_SATELLITE_ID + index),
            name=f"SIMSAT-{index + 1}",
            radius_m=round(random.uniform(2, 10), 1),
            orbit_radius_m=EARTH_RADIUS_M + random.uniform(500e3, 820e3),
            inclination_rad=np.radians(random.uniform(86, 99)),
            node_rad=random.uniform(0, 2 * np.pi),
        )
        for index in range(count)
    ]
