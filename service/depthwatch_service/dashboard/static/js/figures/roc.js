// ROC curves, and the error rates at each threshold.
import { number } from "../base/format.js";
import { DIAMOND, GUIDE, axes, axis, diagonal, line, markers, pen, upright } from "./marks.js";

const HEIGHT = 420;

export function rocFigures(result) {
  const { empirical, smoothed, comparisons } = result;
  const best = result.youden.slice(0, 1);
  const curve = ({ scores, auc, empirical: { fpr, tpr, thresholds } }, i) =>
    line(`${scores} (AUC ${number(auc, 3)})`, fpr, tpr, pen(i), {
      customdata: thresholds.map((threshold) => threshold ?? "none"),
      hovertemplate:
        "sensitivity %{y:.3f}, false positives %{x:.3f}<br>threshold %{customdata}<extra></extra>",
    });
  const unit = { range: [-0.02, 1.02] };
  return [
    {
      title: "ROC curve",
      note: `Detecting ${result.labels} = ${result.positive} by ${result.direction} scores. The diagonal is chance.`,
      height: HEIGHT,
      data: [
        diagonal([0, 1]),
        ...[result, ...comparisons].map(curve),
        line("smoothed", smoothed.fpr, smoothed.tpr, { color: "--ink", width: 1, dash: "2px,2px" }),
        markers(
          "Youden's point",
          best.map((p) => 1 - p.specificity),
          best.map((p) => p.sensitivity),
          { ...DIAMOND, size: 10 },
        ),
      ],
      layout: { xaxis: axis("1 − specificity", unit), yaxis: axis("sensitivity", unit) },
    },
    {
      title: "Choosing a threshold",
      note: "The dotted line is Youden's threshold, where their sum is highest.",
      height: HEIGHT,
      data: [
        line("sensitivity", empirical.thresholds, empirical.tpr, pen(0)),
        line(
          "specificity",
          empirical.thresholds,
          empirical.fpr.map((rate) => 1 - rate),
          pen(1),
        ),
      ],
      layout: axes(result.scores, "rate", {
        shapes: best.filter((p) => p.threshold != null).map((p) => upright(p.threshold, GUIDE)),
      }),
    },
  ];
}
