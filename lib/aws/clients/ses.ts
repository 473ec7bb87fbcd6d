// Importing this late, in place of the whole package, lets the bundler drop the other commands.
export { SESv2Client, SendEmailCommand } from "@aws-sdk/client-sesv2";
