import pytest
import torch


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def pytest_terminal_summary(terminalreporter):
    """Lists the skipped tests as GoogleTest does, for script/test."""
    for report in terminalreporter.stats.get("skipped", []):
        terminalreporter.write_line(f"[  SKIPPED ] {report.nodeid.rpartition('/')[2]}")
