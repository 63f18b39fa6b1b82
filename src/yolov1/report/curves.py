"""The curves of one run, or of several runs overlaid."""

from collections.abc import Mapping

from matplotlib.figure import Figure

PANELS = {"loss": "Training loss", "val_": "Validation, out of 100", "lr": "Learning rate"}


def training_curves(runs: Mapping[str, list[dict[str, str]]]) -> Figure:
    """Draw the rows of each run's metrics.csv. A single run also gets the terms of its loss."""
    figure = Figure(figsize=(13, 3.6))
    figure.subplots_adjust(left=0.05, right=0.99, bottom=0.14, top=0.9)
    for axes, (prefix, title) in zip(figure.subplots(1, 3), PANELS.items(), strict=True):
        scale, marker, labels = *((100, ".") if prefix == "val_" else (1, "")), []
        for run, rows in runs.items():
            columns = [key for key in dict.fromkeys(key for row in rows for key in row) if key.startswith(prefix)]
            for column in columns[: 1 if len(runs) > 1 else None]:
                points = [(int(row["step"]), scale * float(row[column])) for row in rows if column in row]
                axes.plot(*zip(*points, strict=True), marker=marker)
                labels.append(run if len(runs) > 1 else column)
        axes.set(title=title, xlabel="step", yscale="log" if prefix == "loss" else "linear")
        axes.grid(alpha=0.3)
        if labels and prefix != "lr":
            axes.legend(axes.lines, labels, fontsize="small")
    return figure
