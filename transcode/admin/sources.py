"""A source's renditions and rate-quality curves, on the source's page."""

from collections import defaultdict

from django.http import HttpRequest
from django.template.loader import render_to_string

from ingest.models import Source
from portal.charts import Series, Svg, chart
from portal.pages import Operation, Page, Panel, adds_to
from transcode import services
from transcode.models import Rendition

METRICS = {"psnr": "PSNR-Y (dB)", "ssim": "SSIM-Y", "vmaf": "VMAF"}


def has_renditions(source: Source) -> bool:
    return source.renditions.exists()


@adds_to(Source)
class SourceRenditions(Page):
    @Operation(title="Delete renditions", when=has_renditions, order=90)
    def delete_renditions(self, request: HttpRequest, source: Source) -> str:
        """The source's renditions are deleted with their files, unless a study uses any. Its trim
        can then be changed."""
        return f"Deleted {services.delete_renditions(source.renditions.all()):,} renditions."

    @Panel(title="Renditions", when=has_renditions, order=60)
    def renditions(self, request: HttpRequest, source: Source) -> str:
        rows = list(
            source.renditions.order_by("kind", "codec", "height", "target_kbps", "condition")
        )
        rows.sort(key=lambda row: (row.kind, row.codec, not row.is_reference))
        measured = [row for row in rows if row.metrics and row.target_kbps]
        context = {
            "renditions": rows,
            "has_metrics": any(row.metrics for row in rows),
            "curves": [_curves(measured, metric) for metric in METRICS] if measured else [],
        }
        return render_to_string("transcode/source.html", context)


def _curves(renditions: list[Rendition], metric: str) -> Svg:
    lines = defaultdict(list)
    for one in sorted(renditions, key=lambda one: one.achieved_kbps):
        lines[one.codec, min(one.width, one.height)].append(one)
    series = [
        Series(
            [one.achieved_kbps for one in line],
            [one.metrics.get(metric, float("nan")) for one in line],
            f"{side}p {codec.upper()}",
            "line",
        )
        for (codec, side), line in sorted(lines.items())
    ]
    label = METRICS[metric]
    return chart(series, title=f"{label} by bitrate", x_label="kbit/s", y_label=label, log_x=True)
