exports.handler = async ({ data: { purchase } }) => {
  if (purchase.customerId === "org_throws") throw new Error("Cannot grant");
  return `granted to ${purchase.customerId}`;
};
