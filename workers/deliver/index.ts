import type { Runtime } from '../../infra/runtime.ts';
import type { Stage } from '../runner/stage.ts';
import { DeliverStage } from './stage.ts';

export const deliverStages = [(runtime: Runtime): Stage => new DeliverStage(runtime)];
