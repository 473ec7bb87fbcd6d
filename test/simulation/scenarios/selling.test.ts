import { expect, test } from "vitest";
import { violationsOf } from "../world/scenario.ts";
import { run, runWith } from "./selling.ts";

test("nobody is charged or refunded twice, and no period goes unbilled in silence", async () => {
  expect(await violationsOf(run, 25)).toEqual([]);
});

test.each([
  ["/v1/refunds", "the pack's refunds"],
  ["/v1/invoices", "the overage invoiced"],
])("the oracle notices when a late retry cannot find what %s made before", async (path, rule) => {
  const blind = runWith((handle) => async (request) => {
    const answer = await handle(request);
    const isLook = request.method === "GET" && request.path === path && !request.query.includes("subscription");
    return isLook && answer.status === 200
      ? { ...answer, body: '{"object":"list","data":[],"has_more":false}' }
      : answer;
  });
  let found = [];
  for (let seed = 1; seed <= 40 && !found.length; seed++)
    found = (await blind(seed)).filter((each) => each.startsWith(rule));
  expect(found).not.toEqual([]);
});
