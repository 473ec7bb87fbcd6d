import { expect, test } from "vitest";
import { verifyGuapocadoSignature } from "../../../lib/sdk/receiver/verify.ts";
import { credits, MINUTE, owned, read, setUp } from "../../support/billhook.ts";
import { cliFor } from "../../support/cli.ts";
import { config } from "../../support/config.ts";
import { names } from "../operations/support.ts";

test("with healing off, a receiver is down for a day, then one command catches it up", async () => {
  const { billhook, app: healthy, s } = await setUp({ config: { ...config, delivery: { autoReplay: false } } });
  const cli = cliFor(billhook);
  let down = true;
  const accepted = [];
  const app = await billhook.receiver({ answer: (delivery) => (down ? 503 : accepted.push(delivery) && 200) });

  for (let hour = 0; hour < 24; hour++) {
    for (const org of names(3, `org_${hour}`)) {
      const payer = s.customer();
      const subscription = s.subscribe(payer, "price_pro", owned(org));
      s.checkout(payer, credits(org));
      s.wait();
      if (hour % 2) s.cancel(subscription);
    }
    await billhook.send(s.take(), { atOnce: true });
    await billhook.advance(60 * MINUTE);
  }
  const owed = healthy.events().length;
  expect(owed, "more than the replay takes in one step").toBeGreaterThan(400);
  expect(app.deliveries.length).toBe(5 * owed);

  const [item] = (await cli("attention", "--json")).json().items;
  expect(item).toMatchObject({ kind: "failing_receiver", subjectId: app.id, detail: "HTTP 503" });
  down = false;
  const [, command] = /"billhook (.+)"/.exec(item.remedy);
  expect(await cli(...command.split(" "))).toMatchObject({
    code: 0,
    stdout: `Replayed ${owed} deliveries, and none failed.\n`,
  });

  await billhook.settle();
  const bodies = (deliveries) => deliveries.map(({ body }) => body).sort();
  expect(bodies(accepted), "each once, with its first bytes").toEqual(bodies(healthy.deliveries));
  for (const { body: payload, headers } of accepted) {
    const signed = { payload, secret: app.signingSecret, signature: headers["guapocado-signature"] };
    expect(await verifyGuapocadoSignature({ ...signed, now: billhook.clock.now() })).toBe(true);
  }
  expect((await cli("attention")).stdout).toBe("Nothing needs attention.\n");
  expect((await read(billhook, "/v1/deliveries?status=failed")).deliveries).toEqual([]);
});
