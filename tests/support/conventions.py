"""Checking a NetCDF file against the CF conventions."""

from importlib.util import find_spec

from tests.support.required import require


def assert_follows_cf(path):
    require(find_spec("compliance_checker"), "the CF checker has wheels only for Linux on x86-64")
    from compliance_checker.runner import CheckSuite, ComplianceChecker

    CheckSuite.load_all_available_checkers()
    report = path.with_suffix(".txt")
    passed, crashed = ComplianceChecker.run_checker(
        str(path), ["cf:1.11"], 0, "normal", output_filename=str(report)
    )
    assert (passed, crashed) == (True, False), report.read_text()
