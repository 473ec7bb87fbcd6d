import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readBalancesCsv } from "../../../lib/cli/stripe/balances-csv.ts";
import { jsonFile, setUpStripe } from "../../features/sync/support.ts";
import { accessOf } from "../../support/billhook.ts";

const read = (text: string, encoding: BufferEncoding = "utf8") =>
  readBalancesCsv(Buffer.from(text, encoding)).map(({ balance }) => balance);

const ZOE = [{ customerId: "zoë", key: "api-calls", credits: 12_500 }];

test.each([
  "customerId,key,credits\nzoë,api-calls,12500",
  '\ufeffCustomer ID,Key,Credits\r\n"zoë",api-calls,"12,500"\r\n,,\r\n',
  "Balances, in May\n\ncredits;note;key;customer_id\n12.500;a, b;api-calls; zoë \n",
  "sep=;\rcustomerId;key;credits\rzoë;api-calls;12\u00a0500,00",
  'customerId\tkey\tcredits\nzoë\tapi-calls\t"12,500.00"\t',
  "customerId,key,credits\nzoë,api-calls,12500.0",
])("%j is read", (text) => {
  expect(read(text)).toEqual(ZOE);
});

test("so is a spreadsheet's Unicode text", () => {
  expect(read("\ufeffcustomerId\tkey\tcredits\r\nzoë\tapi-calls\t12500\r\n", "utf16le")).toEqual(ZOE);
});

test.each([
  ["customerId,key,credits\na,k,12.500", "line 2: credits is 12.500, which may be 12500 or a fraction"],
  ["customerId;key;credits\na;k;12,500", "line 2: credits is 12,500, which may be"],
  ["customerId,key,credits\n\na,k,12,500", "line 3 has more cells"],
  ["customerId,key,credits\na,k,2.5", 'line 2: credits is "2.5", which is not a whole number'],
  ["customerId,key,credits\na,k,", 'line 2: credits is ""'],
  ["customerId,key,credits\na,k,-5", "not a whole number"],
  ["customerId,key,credits\n1.23457E+15,k,5", "line 2: the spreadsheet has rounded the id"],
  ["customerId,key,credits,Credits\na,k,1,2", "Two columns have the heading credits"],
  ['customerId,key,credits\n"a,k,1\nb,k,2', "Quote Not Closed"],
  ["customerId,key,credits\na,k,5\nTotal,k,5", "line 3 is a total"],
  ["customerId,key,credits\n", "no rows"],
  ["id,meter,amount\na,k,5", "No row has the headings customerId, key, credits"],
])("%j is refused", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("an id in a legacy encoding is refused", () => {
  expect(() => read("customerId,key,credits\nzoë,k,5", "latin1")).toThrow('Save the file as "CSV UTF-8"');
});

test("backfill sets the balances of a CSV, and names the line of a bad one", async () => {
  const { billhook, cli } = await setUpStripe();
  const file = jsonFile([]);
  writeFileSync(file, 'Customer ID,Key,Credits\r\nada,api-calls,"1,500"\r\n');
  expect((await cli("backfill", "--balances", file)).stdout).toContain("Opening balances set: 1 of 1.");
  expect((await accessOf(billhook, "ada")).calls).toBe(1600);
  writeFileSync(file, "customerId,key,credits\nada,api-calls,5\n,api-calls,5\n");
  expect((await cli("backfill", "--balances", file)).stderr).toContain("line 3 customerId");
});
