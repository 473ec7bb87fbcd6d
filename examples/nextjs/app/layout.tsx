import Link from "next/link";
import type { ReactNode } from "react";
import "./style.css";

export const metadata = { title: "Summaries" };

export default function Layout({ children }: { children: ReactNode }): ReactNode {
  return (
    <html lang="en">
      <body>
        <nav>
          <Link href="/">Summaries</Link>
          <Link href="/pricing">Pricing</Link>
          <Link href="/billing">Billing</Link>
        </nav>
        <main>{children}</main>
      </body>
    </html>
  );
}
