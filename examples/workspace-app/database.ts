// Stands in for the app's database.

export interface Workspace {
  id: string;
  customerId: string;
}

export class Database {
  readonly workspaces: Workspace[] = [];
  readonly projects: { workspaceId: string; name: string }[] = [];

  /** In SQL: a unique index on `customer_id`, and `INSERT ... ON CONFLICT DO NOTHING`. */
  async ensureWorkspace(customerId: string): Promise<Workspace> {
    const known = this.workspaces.find((workspace) => workspace.customerId === customerId);
    if (known) return known;
    const workspace = { id: crypto.randomUUID(), customerId };
    this.workspaces.push(workspace);
    return workspace;
  }

  async ensureProject(workspaceId: string, name: string): Promise<void> {
    const isKnown = this.projects.some((project) => project.workspaceId === workspaceId && project.name === name);
    if (!isKnown) this.projects.push({ workspaceId, name });
  }
}
