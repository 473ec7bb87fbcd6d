export { RESTRICTED_KEY, SECRET_KEY, StripeStandIn, signingSecretOf } from "billhook/testing";
