from sinew.tasks.rs.estimate import Parameter
from sinew.tasks.rs.verdict import implausible, unexplained


def test_a_fit_must_explain_its_logs_unless_little_was_wrong():
    assert "0.060 of the 0.100" in unexplained(0.1, 0.06)
    assert unexplained(0.1, 0.04) is None and unexplained(0.011, 0.01) is None


def test_twin_motors_are_alike_and_no_delay_sits_at_its_limit(go2):
    rows = [Parameter(label, "armature", 0.01, 0.02, 0.001, 0.005, 0.2) for label in go2.labels]
    rows.append(Parameter("all", "delay", 0, 0.01, 0.001, 0, 0.05))
    assert implausible(rows, go2) is None
    rows[2].value = 0.15
    assert "FL_calf has 8 times the inertia of FR_calf" in implausible(rows, go2)
    rows[-1].value = 0.05
    assert "delay is at the limit of 50 ms" in implausible(rows, go2)
