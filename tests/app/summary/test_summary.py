import pytest

from tests.support.lab import ok


def test_the_summary_has_each_groups_spread_and_leaves_out_the_withdrawn(study):
    masses = {"A1": ("control", 100), "A2": ("control", 120), "A3": ("frost", 170), "A4": ("frost", 900)}
    for code, (group, mass_g) in masses.items():
        study.register(code, group=group, mass_g=mass_g)
    ok(study.post("withdrawals", fruit=["A4"], reason="dropped"))
    ok(study.cut("A1", "damaged", reason="Looked bad"))
    summary = ok(study.api.get(f"{study.url}/summary"))
    control, frost = summary["groups"]
    assert control["spreads"]["mass_g"] == pytest.approx(
        {"n": 2, "mean": 110, "sd": 200**0.5, "min": 100, "max": 120}
    )
    assert (frost["n"], frost["spreads"]["mass_g"]["sd"], summary["withdrawn"]) == (1, None, 1)
    assert control["counts"] == summary["overall"]["counts"] == {"frost_damage": {"damaged": 1}}
    assert (
        "Mass was 130.0 ± 36.1 g (mean ± SD; range 100.0 to 170.0 g; n = 3)."
        in study.admin.pages.get(f"{study.url}/summary").text
    )
