import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { createAccount } from "@/lib/session";

async function signUp(form: FormData): Promise<void> {
  "use server";
  await createAccount(String(form.get("name")));
  redirect("/");
}

export default function SignUp(): ReactNode {
  return (
    <form action={signUp}>
      <h1>Sign up</h1>
      <label>
        Name <input name="name" required />
      </label>{" "}
      <button type="submit">Sign up</button>
    </form>
  );
}
