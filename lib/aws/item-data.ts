// An item's data as bytes. A busy meter's journal needs most of the kilobyte that counts as one write unit, so the data
// beside it is packed with a dictionary of its own, which leaves it about half the size.
import { pack, packingWith, unpack } from "../engine/store/packing.ts";
import type { Item } from "../engine/store/store.ts";

/** It is part of the stored format: data packed with it can be opened only with these exact bytes. */
const METER_DICTIONARY = [
  '"format1Until":1,"timerAt":1,"closed":{"consumed":1,"overage":0},"restartedAt":1,"isTrial":true,"alerted":[80],',
  '"ended":[{"billing":{"amount":1,"currency":"eur","max":1,"consumed":0,"end":1,"returned":1,"start":1,"charged":1,',
  '"holds":[{"after":1,"amount":1,"draws":[["credits",1],["default@1"@rollover","endedPeriod":1,"expiresAt":1,"id":"","refundable":[["',
  '"expiring":[{"endsAt":1,"granted":1,"id":"grt_","source":"grant"pur_","source":"pack","spent":0}],',
  '"rollover":{"granted":1,"spent":0},"rolloverMax":1,"reset":"daily"weekly"intervals":["year"],"contract",',
  '"terms":{"anchor":0,"included":1000,"source":"default"}}],"overage":null,"overageEnabled":true,"announcing":false,',
  '{"announcing":true,"appliedTo":1,"customerVersion":1,"lone":{"at":1,"token":""},"meter":{"alerts":[80,100],',
  '"meter":{"alerts":[],"allowances":[{"end":1,"spent":0,"start":1,"terms":{"anchor":1000,"billedFrom":1000,',
  '"id":"sub_","included":1000000,"intervals":["month"],"source":"subscription","startsAt":1000}}],"at":1,',
  '"credits":{"granted":0,"spent":0},"debt":0,"dormant":[],"ended":[],"expiring":[],"holds":[],"lastEnd":0,',
  '"overage":{"amount":100,"currency":"usd","subscription":"sub_","unit":1000},"overageEnabled":false,',
  '"period":{"consumed":0,"draws":[["sub_@1000",1]],"overage":0},"reset":"monthly","revision":""}}',
].join("");

const besideJournal = packingWith(METER_DICTIONARY);

export const packBesideJournal = besideJournal.pack;

export const packData = ({ data, journal }: Item): Uint8Array => (journal ? packBesideJournal(data) : pack(data));

export const unpackData = (bytes: Uint8Array, hasJournal: boolean): unknown =>
  hasJournal ? besideJournal.unpack(bytes) : unpack(bytes);
