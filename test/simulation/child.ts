// One process of the long simulation. It plays the batches that run.ts sends it.
import { type Batch, playBatch } from "./batch.ts";

process.on("message", async (batch: Batch) => process.send(await playBatch(batch)));
process.send("ready");
