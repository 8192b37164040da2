from tests.support.kills import run_kills


def test_kills_and_an_outage_lose_no_write_and_everything_returns(tmp_path):
    report = run_kills(tmp_path, clients=4, kills=6, outage_s=3, fits=2, seed=0)
    assert report.breaches == []
    assert report.fits["done"] == 2
    assert min(report.outcomes[outcome] for outcome in ("done", "503", "unanswered")) > 0
