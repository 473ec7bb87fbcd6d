import { storeSuite } from "../support/store-suite.ts";
import { MemoryStore } from "./world/memory-store.ts";

storeSuite("the simulation's store", () => new MemoryStore());
