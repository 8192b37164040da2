from tests.support.faults import FAULTS, HOLD_S, Attempt, run_campaign


def test_each_kind_of_fault_in_mid_hold_breaks_no_rule(tmp_path):
    attempts = [Attempt(fault, delay_s=HOLD_S / 3) for fault in FAULTS]
    for place in range(len(attempts), -1, -7):
        attempts.insert(place, Attempt(None))
    done = list(run_campaign(attempts, tmp_path))
    assert [(attempt.fault, attempt.breaches) for attempt in done if attempt.breaches] == []
    assert {attempt.outcome for attempt in done} >= {"good", "flagged", "failed"}
