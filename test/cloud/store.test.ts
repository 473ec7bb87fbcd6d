import { storeSuite } from "../support/store-suite.ts";
import { deploy } from "./deployment.ts";

const { cloud } = await deploy();

storeSuite("the template's table on DynamoDB Local", () => cloud.store);
