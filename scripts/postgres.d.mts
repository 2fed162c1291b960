export function postgresPrograms(): string | undefined;
export function freePort(): Promise<number>;
export function startPostgres(): Promise<{ url: string; restart(): Promise<unknown>; stop(): void }>;
