// What runs inside pytest and unittest. See ../reports.ts for what a reporter must do.

export const PLUGIN = `import json, os, time


class Report:
    def __init__(self):
        self.tests, self.path = {}, None
        if "THOUGHTLOOP_REPORTS" in os.environ and not {"THOUGHTLOOP_REPORT", "NODE_TEST_CONTEXT"} & set(os.environ):
            self.path = "%s/%d-%d" % (os.environ["THOUGHTLOOP_REPORTS"], time.time() * 1000, os.getpid())
            os.environ["THOUGHTLOOP_REPORT"] = self.path
            open(self.path, "w").close()

    def add(self, file, name, status):
        if self.tests.get((file, name)) != "failed":
            self.tests[file, name] = status

    def end(self):
        if self.path:
            os.environ.pop("THOUGHTLOOP_REPORT", None)
            with open(self.path, "w") as out:
                json.dump([dict(file=file, name=name, status=status) for (file, name), status in self.tests.items()], out)


class PytestReport(Report):
    def pytest_collectreport(self, report):
        if report.failed or (report.passed and report.nodeid.endswith(".py") and not report.result):
            self.add(report.nodeid.partition("::")[0], "", report.outcome)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            file, _, name = report.nodeid.partition("::")
            if report.outcome != "rerun":
                self.add(file, name or file, report.outcome)

    def pytest_sessionfinish(self):
        self.end()


def pytest_configure(config):
    report = PytestReport()
    if report.path:
        # One failure must not hide how the other tests stand.
        config.option.continue_on_collection_errors, config.option.maxfail = True, 0
        config.pluginmanager.register(report)


def watch_unittest():
    import unittest

    def after(method, then):
        original = getattr(unittest.TextTestResult, method)

        def watched(result, *args):
            original(result, *args)
            then(result, *args)

        setattr(unittest.TextTestResult, method, watched)

    def add(result, test, status):
        test = getattr(test, "test_case", test)
        kind, parts = type(test), test.id().rstrip(")").split("(")[-1].split(".")
        if kind.__name__ == "_ErrorHolder":
            module, name = parts[-2 if "Class" in test.id().split()[0] else -1], ""
        elif kind.__module__ == "unittest.loader":
            module, name = parts[-1], ""
        else:
            module, name = kind.__module__.split(".")[-1], test.id()
        if hasattr(result, "thoughtloop"):
            result.thoughtloop.add(module + ".py", name, status)

    after("startTestRun", lambda result: setattr(result, "thoughtloop", Report()))
    after("stopTestRun", lambda result: hasattr(result, "thoughtloop") and result.thoughtloop.end())
    after("addSubTest", lambda result, test, subtest, error: error and add(result, test, "failed"))
    for status, methods in dict(
        passed=["addSuccess"],
        failed=["addFailure", "addError", "addUnexpectedSuccess"],
        skipped=["addSkip", "addExpectedFailure"],
    ).items():
        for method in methods:
            after(method, lambda result, test, *rest, status=status: add(result, test, status))
`;

/** Python loads only the first module of this name, so the one that ours hides is run too. */
export const SITE = `import importlib.machinery, importlib.util, os, sys

if "THOUGHTLOOP_REPORT" not in os.environ:
    # Not under its own name, since pytest warns of a plugin that was imported before it.
    spec = importlib.util.spec_from_file_location("_thoughtloop", os.path.dirname(__file__) + "/thoughtloop_report.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.watch_unittest()

others = [path for path in sys.path if path != os.path.dirname(__file__)]
spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
if spec:
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
`;
