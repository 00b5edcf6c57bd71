// Dynamic Resource Allocation: classes, slices, claims and templates.
import type { Json } from "../../support/common.js";
import type { Dice } from "../random.js";

const [GPUS, LINKS] = ["gpu.example.com", "link.example.com"];
const CLAIMS = ["shared-0", "shared-1"];
const TEMPLATES = ["own-0", "own-1", "own-2"];
const ATTRIBUTES = `device.attributes["${GPUS}"]`;
const MEMORY = `device.capacity["${GPUS}"].memory`;
export const SELECTORS = [
  `${ATTRIBUTES}.model == "a100"`,
  `${ATTRIBUTES}.model in ["h100", "l4"]`,
  `${ATTRIBUTES}.model.endsWith("100") && ${ATTRIBUTES}.numa < 1`,
  `${ATTRIBUTES}.model.upperAscii().matches("^A100$|^H")`,
  `has(${ATTRIBUTES}.ecc) && ${ATTRIBUTES}.ecc`,
  `!("ecc" in ${ATTRIBUTES}) || ${ATTRIBUTES}.numa == 1`,
  `${ATTRIBUTES}.?ecc.orValue(false)`,
  `${ATTRIBUTES}.driverVersion.isGreaterThan(semver("1.9.0"))`,
  `${ATTRIBUTES}.driverVersion.major() == 1`,
  `${MEMORY}.compareTo(quantity("40Gi")) >= 0`,
  `${MEMORY}.isLessThan(quantity("43G"))`,
  `cel.bind(gpu, ${ATTRIBUTES}, gpu.numa == 0 || gpu.model != "l4")`,
];

const selectors = (expression: string): Json[] => [{ cel: { expression } }];

function gpu(dice: Dice, name: string, model: string): Json {
  const attributes = {
    model: { string: dice.below(6) ? model : "l4" },
    numa: { int: dice.below(2) },
    driverVersion: { version: dice.pick("1.2.3", "1.10.0", "2.0.0-rc.1") },
    ecc: dice.maybe(2, () => ({ bool: dice.below(3) > 0 })),
  };
  return { name, attributes, capacity: { memory: { value: dice.pick("24Gi", "40Gi", "80Gi") } } };
}

/** One node's pool: in one slice or two, now and then with a slice missing or left from an older generation. */
function gpuSlices(dice: Dice, nodeName: string): Json[] {
  const [count, model] = [dice.pick(0, 1, 1, 1, 2), dice.pick("a100", "h100")];
  const resourceSliceCount = count + Number(dice.below(15) === 0);
  const slice = (index: number, generation: number): Json => ({
    kind: "ResourceSlice",
    metadata: { name: `${nodeName}-${index}` },
    spec: {
      driver: GPUS,
      nodeName,
      pool: { name: nodeName, generation, resourceSliceCount },
      devices: dice.some(1, count === 1 ? 4 : 2, (each) => gpu(dice, `gpu-${index}-${each}`, model)),
    },
  });
  const current = dice.some(count, count, (index) => slice(index, 2));
  return count > 0 && dice.below(8) === 0 ? [...current, slice(count, 1)] : current;
}

function linkSlice(dice: Dice): Json {
  const inZone = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: "topology.kubernetes.io/zone", operator: "In", values: ["a", "b"] }] }],
  };
  return {
    kind: "ResourceSlice",
    metadata: { name: "links" },
    spec: {
      driver: LINKS,
      ...dice.pick<Json>({ allNodes: true }, { nodeSelector: inZone }),
      pool: { name: "links", generation: 1, resourceSliceCount: 1 },
      devices: dice.some(1, 2, (index) => ({ name: `link-${index}`, attributes: { [`${GPUS}/numa`]: { int: dice.below(2) } } })),
    },
  };
}

function wish(dice: Dice): Json {
  if (dice.below(8) === 0) return { deviceClassName: dice.below(6) ? "link" : "missing" };
  return {
    deviceClassName: dice.pick("gpu", "gpu", "gpu", "large-gpu"),
    selectors: dice.maybe(2, () => selectors(dice.pick(...SELECTORS))),
    ...(dice.below(7) ? { count: dice.pick(undefined, 1, 1, 2, 2, 3) } : { allocationMode: "All" }),
  };
}

function claimSpec(dice: Dice): Json {
  const request = (index: number): Json => ({
    name: `request-${index}`,
    ...(dice.below(5)
      ? { exactly: wish(dice) }
      : { firstAvailable: dice.some(2, 3, (each) => ({ name: `choice-${each}`, ...wish(dice) })) }),
  });
  const constraint = {
    matchAttribute: `${GPUS}/${dice.pick("numa", "numa", "model", "ecc")}`,
    requests: dice.maybe(4, () => ["request-0"]),
  };
  return { devices: { requests: dice.some(1, dice.pick(1, 1, 2), request), constraints: dice.maybe(4, () => [constraint]) } };
}

export function deviceObjects(dice: Dice, nodes: string[], namespaces: string[]): Json[] {
  const deviceClass = (name: string, cel: string): Json => ({
    kind: "DeviceClass",
    metadata: { name },
    spec: { selectors: selectors(cel) },
  });
  return [
    deviceClass("gpu", `device.driver == "${GPUS}"`),
    deviceClass("large-gpu", `device.driver == "${GPUS}" && ${MEMORY}.isGreaterThan(quantity("30Gi"))`),
    deviceClass("link", `device.driver == "${LINKS}"`),
    linkSlice(dice),
    ...nodes.flatMap((name) => gpuSlices(dice, name)),
    ...namespaces.flatMap((namespace) => [
      ...CLAIMS.map((name) => ({ kind: "ResourceClaim", metadata: { name, namespace }, spec: claimSpec(dice) })),
      ...TEMPLATES.map((name) => ({ kind: "ResourceClaimTemplate", metadata: { name, namespace }, spec: { spec: claimSpec(dice) } })),
    ]),
  ];
}

export function deviceClaims(dice: Dice): Json[] {
  const named = (field: string, name: string | undefined): Json => ({ [field]: dice.below(40) ? name : "missing" });
  const [own, shared] = [named("resourceClaimTemplateName", dice.pick(...TEMPLATES)), named("resourceClaimName", dice.pick(...CLAIMS))];
  return dice.pick([own], [own], [own], [shared], [shared], [own, shared]).map((claim, index) => ({ name: `devices-${index}`, ...claim }));
}
