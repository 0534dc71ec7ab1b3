from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from sketchmodel.evaluation.report import Report


def plot_reports(reports: dict[str, Report], out: Path) -> None:
    """The cumulative match curve, and rank-50 against gallery size."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_rank, by_size = figure.subplots(1, 2, sharey=True)
    for name, report in reports.items():
        for axes, curve in ((by_rank, report.cmc), (by_size, report.rank_50_by_gallery_size)):
            axes.plot(list(curve), list(curve.values()), ".-", label=name)
    by_rank.set(
        xlabel="rank",
        ylabel="probes whose person is listed (%)",
        ylim=(0, 101),
        title="Cumulative match curve",
    )
    by_size.set(xlabel="people in the gallery", title="Rank-50 by gallery size")
    for axes in (by_rank, by_size):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(alpha=0.3)
    by_size.legend(loc="lower left")
    figure.savefig(out, dpi=110)
