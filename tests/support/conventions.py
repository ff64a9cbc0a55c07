"""Checking a NetCDF file against the CF conventions."""

from compliance_checker.runner import CheckSuite, ComplianceChecker


def assert_follows_cf(path):
    CheckSuite.load_all_available_checkers()
    report = path.with_suffix(".txt")
    passed, crashed = ComplianceChecker.run_checker(
        str(path), ["cf:1.11"], 0, "normal", output_filename=str(report)
    )
    assert (passed, crashed) == (True, False), report.read_text()
