// Importing this late, in place of the whole package, lets the bundler drop the other commands.
export { DescribeEventBusCommand, EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
