import fc from "fast-check";
import { expect, test } from "vitest";
import { lastTimeOfMeter, nextTime } from "../../lib/billing/events/stamping.ts";

const moments = fc.array(fc.integer({ min: 1_800_000_000_000, max: 1_800_000_000_020 }), {
  minLength: 2,
  maxLength: 6,
});

test("commits that overlap cannot give a meter's event the time of another event", () => {
  const property = fc.property(moments, ([ordinary, ...ofMeters]) => {
    const times = ofMeters.map((now, index) => lastTimeOfMeter(now, index, ofMeters.length));
    expect(new Set([nextTime(ordinary, []), ...times]).size).toBe(ofMeters.length + 1);
    for (const [index, now] of ofMeters.entries()) {
      expect(times[index]).toBeLessThan(now);
      expect(times[index]).toBeGreaterThanOrEqual(now - 2 * ofMeters.length);
    }
  });
  fc.assert(property, { seed: 1 });
});
