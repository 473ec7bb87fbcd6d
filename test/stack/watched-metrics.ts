// The metrics that a template's dashboard and alarms name, and those that log lines emit, in one comparable form.

export interface MetricId {
  namespace: string;
  name: string;
  dimensions: Record<string, string>;
}

/** A reference stands as the logical id of its resource. */
function flat(value): string {
  if (typeof value === "string") return value;
  return value.Ref ?? value["Fn::GetAtt"]?.[0] ?? value["Fn::Join"][1].map(flat).join(value["Fn::Join"][0]);
}

export const widgetsOf = (dashboard) =>
  JSON.parse(flat(dashboard.DashboardBody)).widgets.map(({ properties }) => properties);

export const metricsOfWidget = ({ metrics = [] }): MetricId[] =>
  metrics.map((row) => {
    const [namespace, name, ...pairs] = row.filter((cell) => typeof cell === "string");
    const dimensions = Object.fromEntries(pairs.flatMap((cell, n) => (n % 2 ? [] : [[cell, pairs[n + 1]]])));
    return { namespace, name, dimensions };
  });

export function metricsOfAlarm(alarm): MetricId[] {
  const metrics = alarm.Metrics?.flatMap(({ MetricStat }) => MetricStat?.Metric ?? []) ?? [alarm];
  return metrics.map(({ Namespace, MetricName, Dimensions }) => ({
    namespace: Namespace,
    name: MetricName,
    dimensions: Object.fromEntries(Dimensions.map(({ Name, Value }) => [Name, flat(Value)])),
  }));
}

/** As CloudWatch reads the embedded metric format. */
export function metricsOfLine(text: string): MetricId[] {
  const line = JSON.parse(text);
  return (line._aws?.CloudWatchMetrics ?? []).flatMap(({ Namespace, Dimensions, Metrics }) =>
    Metrics.filter(({ Name }) => Number.isFinite(line[Name])).flatMap(({ Name }) =>
      Dimensions.map((names) => ({
        namespace: Namespace,
        name: Name,
        dimensions: Object.fromEntries(names.map((name) => [name, line[name]])),
      })),
    ),
  );
}
