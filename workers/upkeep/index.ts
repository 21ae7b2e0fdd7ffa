import type { Runtime } from '../../infra/runtime.ts';
import type { Stage } from '../runner/stage.ts';

export const upkeepStages: ((runtime: Runtime) => Stage)[] = [];
