import { isThoughtloopError } from "../../core/errors.ts";

const STATUSES: Record<number, RegExp> = {
  400: /^invalid-|^price-unknown$/,
  401: /^unauthorized$/,
  403: /^wrong-(host|origin)$/,
  404: /not-found$|^no-working-copy$/,
  409: /^(run-(exists|owned|ended)|not-pending|(agent|chat|run)-changed|(keep|copy)-.*|child-run|no-agent|no-queue|lease-lost)$/,
  413: /^body-too-large$/,
  415: /^not-json$/,
  429: /^too-many-/,
  503: /^closing$|^journal-(locked|unavailable)$/,
};

const HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  429: { "retry-after": "1" },
};

/** Our own errors name their cause and are safe to show. Any other goes only to `onError`. */
export function failureOf(thrown: unknown, onError: (error: unknown) => void) {
  const error = isThoughtloopError(thrown)
    ? { code: thrown.code, message: thrown.message }
    : { code: "internal", message: "The server met an error of its own. Its log has the details." };
  const status = Number(Object.keys(STATUSES).find((status) => STATUSES[Number(status)]?.test(error.code)) ?? 500);
  if (status === 500) onError(thrown);
  return { status, ...error };
}

export function failureResponse(thrown: unknown, onError: (error: unknown) => void): Response {
  const { status, ...error } = failureOf(thrown, onError);
  return Response.json({ error }, { status, headers: HEADERS[status] });
}
