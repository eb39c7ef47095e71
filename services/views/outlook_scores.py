"""Says in words how the outlook did on past events."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cdmcore.scoring.outlook_scores import OutlookScore

NOTHING_TO_SCORE = "The outlook is not scored: no past CDM 1 to 5 days out has a covariance and a Pc over 1e-14."
FEW_EVENTS = 10


def score_sentences(score: "OutlookScore") -> list[str]:
    high, critical = (level.events for level in score.levels.values())
    sentences = [
        f"{score.updates:,} updates of {score.events:,} events; {high:,} ended high, and {critical:,} critical.",
        f"No CDM came in the last day after {score.share_stopped:.0%} of them; "
        f"the outlook said {score.mean_chance_updates_stop:.0%}.",
    ]
    if score.share_over_range is not None:
        sentences.append(
            f"The final Pc was over the range after {score.share_over_range:.1%} of the rest, and under it after "
            f"{score.share_under_range:.1%}; each should be 5% at most."
        )
    if critical < FEW_EVENTS:
        sentences.append(f"A figure that rests on under {FEW_EVENTS} events says little, whatever its interval.")
    return sentences
