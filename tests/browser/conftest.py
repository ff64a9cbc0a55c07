from tests.support.browser import browser, dashboard  # noqa: F401
