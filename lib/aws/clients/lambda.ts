// Importing this late, in place of the whole package, lets the bundler drop the other commands.
export { InvokeCommand, LambdaClient } from "@aws-sdk/client-lambda";
