import { expect, test, vi } from "vitest";
import { TestTransport } from "../../lib/testing/test-transport.ts";

// With this in the real transport's place, nothing is dialled even if the guard fails.
vi.mock("../../lib/pipeline/delivery/http-transport.ts", () => ({
  createHttpTransport: () => ({ send: async () => ({ statusCode: 200, error: null, response: null }) }),
}));

test.each([
  ["http://127.0.0.1:3000/hook", null],
  ["http://localhost:3000/hook", null],
  ["http://[::1]:3000/hook", null],
  ["https://app.example/hook", "A test delivers only to loopback"],
  ["https://127.0.0.1.example/hook", "A test delivers only to loopback"],
])("a test's delivery to %s has the error %s", async (address, error) => {
  expect(await new TestTransport(Date).send({ receiver: { address } })).toMatchObject({ error });
});
