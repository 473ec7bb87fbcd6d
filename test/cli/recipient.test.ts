import { expect, test } from "vitest";
import { owned, read, setUp } from "../support/billhook.ts";
import { cliFor } from "../support/cli.ts";

test("a grant or an assignment refuses a customer's email or Stripe id, and warns of a new id", async () => {
  const { billhook, s } = await setUp();
  const payer = s.customer({ ...owned("org"), email: "ada@example.com" }, "customer.created");
  await billhook.send();
  const cli = cliFor(billhook);
  const refusal = { code: 1, stderr: expect.stringContaining("belongs to the customer org.") };
  for (const slip of ["Ada@example.com", payer.id]) {
    expect(await cli("grants", "create", slip, "sso")).toMatchObject(refusal);
    expect(await cli("customer", "assign", slip, "cs_1")).toMatchObject(refusal);
  }
  expect((await read(billhook, "/v1/audit?action=grant.create")).logs).toEqual([]);
  expect(await cli("grants", "create", "org", "sso")).toMatchObject({ code: 0, stderr: "" });
  const warned = { code: 0, stderr: expect.stringContaining("has not seen the customer ogr") };
  expect(await cli("grants", "create", "ogr", "sso")).toMatchObject(warned);
});
