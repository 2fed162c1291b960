// From what follows `local:` to a GGUF file on disk, downloading and converting where need be.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, realpath, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { ModelCall } from "../../core/contracts/model.ts";
import { ModelError } from "../../core/errors.ts";
import { cacheFolder } from "../../package/paths.ts";
import { buildOnce } from "./build-once.ts";
import { CATALOG } from "./catalog.ts";
import { convert, DESCRIPTION_FILES, readDescription } from "./convert/index.ts";
import { QUANTISATIONS, quantisationNamed } from "./convert/quantisations.ts";
import { shardsIn, WEIGHTS, WEIGHTS_INDEX } from "./convert/safetensors.ts";
import { Hub } from "./hub.ts";
import { parseRepository, type Repository, repositoryFolder } from "./repository.ts";
import { diskShortage } from "./shortage.ts";

const CONVERTED = "model.gguf";
const PREFERRED_QUANTISATIONS = ["Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "Q6_K", "Q8_0", "F16", "BF16"];
const SPLIT = /-\d{5}(-of-\d{5}\.gguf)$/;

export async function locate(id: string, call: ModelCall): Promise<string> {
  const path = resolve(id.replace(/^~(?=[/\\])/, homedir()));
  if (existsSync(path)) return fromDisk(path, call);
  const repository = parseRepository(id);
  if (!repository) {
    const mend = "Give a GGUF file, a model's folder, or a Hugging Face repository as OWNER/NAME.";
    throw new ModelError("model-not-found", `There is no file or folder at ${path}. ${mend}`);
  }
  const folder = repositoryFolder(repository);
  await buildOnce(folder, call, (draft) => fetchModel(repository, draft, call));
  return fromDisk(folder, call);
}

async function fromDisk(path: string, call: ModelCall): Promise<string> {
  if ((await stat(path)).isFile()) return path.endsWith(".safetensors") ? converted(dirname(path), call) : path;
  const files = await readdir(path);
  const gguf = chooseGguf(files, path);
  if (gguf) return join(path, gguf);
  if (files.includes(WEIGHTS) || files.includes(WEIGHTS_INDEX)) return converted(path, call);
  throw new ModelError("model-not-found", `${path} holds no .gguf file and no ${WEIGHTS}. Give a folder that does.`);
}

/** The user's folder is never written to. A change to any of its files makes a new copy. */
async function converted(source: string, call: ModelCall): Promise<string> {
  const stamp = createHash("sha256").update(await realpath(source));
  for (const name of (await readdir(source)).filter((file) => /\.(json|jinja|safetensors)$/.test(file)).sort()) {
    const { size, mtimeMs } = await stat(join(source, name));
    stamp.update(`\n${name} ${size} ${mtimeMs}`);
  }
  const folder = cacheFolder("models", `${basename(source)}-${stamp.digest("hex").slice(0, 12)}`);
  await buildOnce(folder, call, (draft) =>
    convert({ folder: source, target: join(draft, CONVERTED), name: basename(source) }, call),
  );
  return join(folder, CONVERTED);
}

async function fetchModel(repository: Repository, draft: string, call: ModelCall): Promise<void> {
  const { name, file, quantisation } = repository;
  const entry = repository.revision || file ? undefined : CATALOG.find(({ spec }) => spec === `local:${name}`);
  const shortage = entry && !quantisation && diskShortage(entry);
  if (shortage) throw new ModelError("download-failed", shortage);
  const pinned = entry?.weights;
  const hub = new Hub({ name, revision: repository.revision ?? "main", pinned }, call);
  const gguf = file ?? (pinned ? undefined : chooseGguf(await hub.list(), name, quantisation));
  if (gguf) {
    for (const part of partsOf(gguf)) await hub.download(part, draft);
    return;
  }
  await fetchAndConvert(hub, repository, draft, call);
}

async function fetchAndConvert(
  hub: Hub,
  { name, quantisation: wanted }: Repository,
  draft: string,
  call: ModelCall,
): Promise<void> {
  const quantisation = wanted ? quantisationNamed(wanted) : undefined;
  if (wanted && !quantisation) {
    const mend = `Name one of its GGUF files, or convert its safetensors to one of ${Object.keys(QUANTISATIONS).join(", ")}.`;
    throw new ModelError("model-not-found", `${name} lists no ${wanted} quantisation. ${mend}`);
  }
  const source = join(draft, "source");
  await hub.download("config.json", source);
  for (const optional of [...DESCRIPTION_FILES, WEIGHTS_INDEX]) {
    await hub.downloadIfPresent(optional, source);
  }
  await readDescription(source, name); // Refuses before the large download, not after it.
  const index = join(source, WEIGHTS_INDEX);
  for (const shard of existsSync(index) ? shardsIn(await readFile(index, "utf8")) : [WEIGHTS]) {
    await hub.download(shard, source);
  }
  await convert({ folder: source, target: join(draft, CONVERTED), name, quantisation }, call);
  await rm(source, { recursive: true });
}

function chooseGguf(files: readonly string[], where: string, quantisation?: string): string | undefined {
  const models = files.filter((file) => /\.gguf$/i.test(file) && !/mmproj/i.test(file) && partsOf(file)[0] === file);
  if (models.length === 0 || (!quantisation && models.length === 1)) return models[0];
  const [chosen] = (quantisation ? [quantisation] : PREFERRED_QUANTISATIONS).flatMap((wanted) =>
    models.filter((file) => new RegExp(`(^|[-._/])${wanted}[-.]`, "i").test(file)),
  );
  if (chosen) return chosen;
  const mend = `Name one of its files: ${models.join(", ")}.`;
  throw new ModelError("model-not-found", `${where} has no ${quantisation ?? "usual"} quantisation. ${mend}`);
}

/** A large model comes as NAME-00001-of-00003.gguf and its siblings. */
function partsOf(file: string): string[] {
  const count = Number(SPLIT.exec(file)?.[1]?.slice(4, 9) ?? 1);
  return Array.from({ length: count }, (_, i) => file.replace(SPLIT, `-${String(i + 1).padStart(5, "0")}$1`));
}
