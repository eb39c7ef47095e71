"""How far the miss moved from one update to the next, in the sigmas that the earlier one claimed."""

import numpy as np

from cdmcore.arrays import Floats
from cdmcore.risk.covariance import repaired_covariances
from cdmcore.risk.encounter import on_encounter_plane, relative_in_rtn
from cdmcore.risk.states import States

JUMP_SIGMAS = 3.0


@np.errstate(all="ignore")
def jump_sigmas(before: States, after: States) -> Floats:
    """Measure in the encounter plane, as a move along the relative velocity only changes the TCA."""
    miss_m, relative_m_s, combined_m2 = relative_in_rtn(
        before.position_m, before.velocity_m_s, repaired_covariances(before).position_m2
    )
    later_m, _, _ = relative_in_rtn(after.position_m, after.velocity_m_s, np.zeros((len(after), 2, 3, 3)))
    return np.linalg.norm(np.divide(*on_encounter_plane(later_m - miss_m, relative_m_s, combined_m2)), axis=1)
