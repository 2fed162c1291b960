import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

export interface AddressRules {
  /**
   * `true` allows every private address. A list allows those hosts, each as `name` or `name:port`. Default false.
   * `HTTP_PROXY` and `HTTPS_PROXY` apply only with `true`, since a proxy would resolve the checked name again.
   */
  allowPrivate?: boolean | readonly string[];
  /** Gives a host name's IP addresses. The default asks the system. */
  resolve?(hostname: string): Promise<string[]>;
}

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** False for loopback, private, link-local, multicast and reserved ranges, also where IPv6 wraps one. */
export function isPublicAddress(text: string): boolean {
  if (!isIP(text)) return false;
  const address = ipaddr.process(text);
  if (address instanceof ipaddr.IPv4) return address.range() === "unicast";
  if (address.match(NAT64)) return isPublicAddress(address.toByteArray().slice(12).join("."));
  return address.match(GLOBAL_IPV6) && address.range() === "unicast";
}

/** The addresses to connect to. Use these and never ask again: a second answer might differ. */
export async function checkedAddresses(
  url: URL,
  { allowPrivate = false, resolve = askSystem }: AddressRules,
): Promise<LookupAddress[]> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = isIP(host) ? [host] : await resolve(host).catch(() => []);
  if (addresses.length === 0) throw new Error(`The host ${host} was not found. Check the address.`);
  const names = [url.hostname, `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`];
  const allowed =
    typeof allowPrivate === "boolean" ? allowPrivate : allowPrivate.some((name) => names.includes(name.toLowerCase()));
  if (!allowed && !addresses.every(isPublicAddress)) {
    throw new Error(`Refused: ${url.host} is a private address, and the user has not allowed it.`);
  }
  return addresses.map((address) => ({ address, family: isIP(address) }));
}

async function askSystem(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}
