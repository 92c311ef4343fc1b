"""Finds golden checks: comparisons with a constant that a passing test cannot get wrong.

The search starts where the program fails, and works back to the comparisons that lead there.  A test that
passes fails none of them.  So giving one the constant that it sees never changes such a test.
"""

from interestingness.core.case import Case, Language
from interestingness.source.c import checks as c_checks
from interestingness.source.check import Check
from interestingness.source.fortran import checks as fortran_checks


def find_checks(case: Case) -> list[Check]:
    """In the order of the text, and none within another."""
    if case.should_fail:
        return []
    try:
        found = fortran_checks.find(case) if case.language is Language.FORTRAN else c_checks.find(case)
    except RecursionError:
        return []
    checks: list[Check] = []
    end = 0
    for check in sorted(found, key=lambda check: min(check.expression, check.constant)):
        first, second = sorted([check.expression, check.constant])
        if end <= first[0] < first[1] <= second[0] < second[1]:
            checks.append(check)
            end = second[1]
    return checks
