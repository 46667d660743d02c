import type { Run } from '../../../lib/core/runs/run';
import type { Task } from '../../../lib/core/tasks/task';
import { itemIn, type Referee } from '../referee/referee';
import type { Delivered, World } from '../world';
import { untilAnswered } from './storm-tools';

const RULE = 14;
const USER = 'spawner';
const LOG = { type: 'log' };

/** So far off that a cancel of the parent must have reached the child, whatever the faults. */
const DISTANT = '12m';

/** One parent task, and what has been seen of its children. */
interface Family {
  name: string;
  entries: { name: string; schedule?: { after: string } }[];
  /** Each child as it was last stored. */
  children: Map<string, { task: Task; isDeleted: boolean }>;
  /** The children that a batch has acknowledged. */
  acknowledged: Set<string>;
  /** The number of its latest run that has children, and of the latest whose counts are final. */
  round: number;
  counted: number;
  /** A cancel or delete was acknowledged, and no resume came after it. */
  isStopped?: boolean;
}

/** Rule 14: parents that die halfway through their children race cancels, deletes, retries and their children's ends. */
export class Families {
  private readonly families: Family[] = [];
  private readonly spawning: Promise<unknown>[] = [];

  constructor(
    private readonly world: World,
    private readonly referee: Referee,
  ) {
    const { dice, respond } = world;
    world.respond = (call) => {
      if (call.user !== USER) return respond(call);
      const family = this.familyNamed(call.task);
      if (family && call.step !== 'sum') this.spawning.push(this.spawn(family, call));
      return { afterMs: dice.pick(family ? [60, 700, 3000] : [0, 20, 2000]), fail: dice.chance(0.25) };
    };
    world.store.watchers.push((before, after) => this.onWrite(itemIn(before), itemIn(after)));
  }

  async storm(ms: number) {
    const { dice, clock, mishap } = this.world;
    // The write that creates a child must sometimes land after its parent's call has ended, and the count has begun.
    this.world.mishap = (call, instance) => {
      const item = call.op === 'put' && instance.role === 'api' ? itemIn(call.row) : undefined;
      const isBirth =
        item?.type === 'task' && item.parent && !this.familyNamed(item.parent.task)?.children.has(item.name);
      return isBirth && dice.chance(0.15) ? { delayMs: 900 } : mishap(call, instance);
    };
    await Promise.all(
      [0, 1].map((index) => clock.sleep(dice.between(0, ms / 4)).then(() => this.live(`parent-${index}`))),
    );
    await Promise.all(this.spawning);
  }

  /** Once everything has ended. */
  audit() {
    for (const { name, entries, children, acknowledged, round, counted, isStopped } of this.families) {
      const isThere = this.referee.task(USER, name)?.type === 'task';
      this.require(!isThere || counted === round, () => `${name} never had its children counted`);
      for (const child of acknowledged)
        this.require(children.has(child), () => `${child} was acknowledged, and never stored`);
      for (const entry of entries) {
        const hasRun = this.world.delivered.some(({ task }) => task === entry.name);
        const isOrphan = isStopped && hasRun && entry.schedule?.after === DISTANT;
        this.require(!isOrphan, () => `${entry.name} ran long after its parent was stopped`);
      }
    }
  }

  private require(holds: unknown, what: () => string) {
    this.referee.require(RULE, holds, what);
  }

  private familyNamed(name: string | undefined) {
    return this.families.find((family) => family.name === name);
  }

  private ask(method: string, path: string, body?: unknown) {
    return untilAnswered(this.world, method, `/v1/users/${USER}/${path}`, body);
  }

  private async live(name: string) {
    const { dice, clock } = this.world;
    const entries = Array.from({ length: 6 }, (_, index) => ({
      name: `${name}.${index}`,
      ...(dice.chance(0.2) ? { start: 'only', steps: { only: { target: LOG } } } : { target: LOG }),
      schedule: dice.pick([
        undefined,
        undefined,
        undefined,
        { after: '2s' },
        { after: '6s' },
        { after: DISTANT },
      ]),
      retry: { retries: dice.pick([0, 1]), delay: '1s' },
    }));
    const family: Family = {
      name,
      entries,
      children: new Map(),
      acknowledged: new Set(),
      round: 0,
      counted: 0,
    };
    this.families.push(family);
    const steps = { list: { target: LOG, onSuccess: 'sum' }, sum: { target: LOG } };
    const work = dice.chance(0.5) ? { target: LOG } : { start: 'list', steps };
    await this.ask('PUT', `tasks/${name}`, {
      ...work,
      timeout: '5s',
      retry: { retries: dice.pick([0, 2]), delay: '1s' },
    });
    for (let act = 0; act < 4; act++) {
      await clock.sleep(dice.pick([50, 700, 3000, 8000]));
      await this.act(family);
    }
  }

  private async act(family: Family) {
    const { dice } = this.world;
    const { name, entries } = family;
    const act = dice.pick([
      'retry',
      'retry',
      'retry',
      'cancel',
      'resume',
      'delete',
      'cancel child',
      'delete child',
      'wait',
    ]);
    const task = this.referee.task(USER, name);
    if (act === 'retry')
      await this.ask('POST', `tasks/${name}/runs/${task?.incarnation}-${task?.lastSeq}/retry`);
    if (act === 'cancel child' || act === 'delete child')
      await this.stop(dice.pick(entries).name, act === 'delete child');
    if (act === 'cancel' || (act === 'delete' && dice.chance(0.5)))
      family.isStopped = (await this.stop(name, act === 'delete')) || family.isStopped;
    if (act === 'resume' && (await this.ask('POST', `tasks/${name}/resume`)) === 200)
      family.isStopped = false;
  }

  private async stop(name: string, deletes: boolean) {
    const acknowledge = this.referee.beforeStop(USER, name);
    const status = await (deletes
      ? this.ask('DELETE', `tasks/${name}`)
      : this.ask('POST', `tasks/${name}/cancel`));
    if (status < 300) acknowledge();
    return status < 300;
  }

  /** Plays a target that goes on declaring children after its call has ended, or that dies first. */
  private async spawn(family: Family, { task, runId, step }: Delivered) {
    const { dice, clock } = this.world;
    for (let first = 0; first < family.entries.length && !dice.chance(0.1); first += 2) {
      await clock.sleep(dice.pick([0, 0, 20, 50, 650]));
      const tasks = family.entries.slice(first, first + 2);
      const { body } = await this.world.send('POST', `/v1/users/${USER}/batch`, {
        parent: { task, runId, step },
        tasks,
      });
      for (const { name, result } of body?.results ?? []) if (result) family.acknowledged.add(name);
    }
  }

  private onWrite(before: ReturnType<typeof itemIn>, after: ReturnType<typeof itemIn>) {
    if (before?.type === 'task' && before.user === USER && after?.type !== 'task')
      this.familyNamed(before.parent?.task)?.children.set(before.name, { task: before, isDeleted: true });
    if ((after?.type !== 'task' && after?.type !== 'run') || after.user !== USER) return;
    if (after.type === 'task' && after.parent) this.onChild(after);
    const family = this.familyNamed(after.name);
    const { run } = after;
    const earlier = before && 'run' in before ? (before.run as Run) : undefined;
    if (!family || !run?.children) return;
    // A step that a retry keeps is a copy, which was checked as it ended. A retry that is cancelled before it is stored
    // has also ended from the start, but is a round like any other.
    const isCopy = run.step !== undefined && run.end?.state !== 'cancelled' && (earlier ?? run).end;
    if (isCopy && run.seq > family.round) return;
    family.round = Math.max(family.round, run.seq);
    const hasSucceeded = run.end?.state === 'succeeded';
    this.require(
      !hasSucceeded || run.children.final,
      () => `${family.name} succeeded without awaiting its children`,
    );
    if (run.children.final && !earlier?.children?.final) this.onCounted(family, run);
  }

  private onChild(child: Task) {
    const family = this.familyNamed(child.parent?.task) as Family;
    const known = family.children.get(child.name);
    this.require(!known?.isDeleted, () => `${child.name} was created a second time`);
    this.require(
      known || child.parent.round > family.counted,
      () => `${child.name} was created after its family was counted`,
    );
    family.children.set(child.name, { task: child, isDeleted: false });
  }

  private onCounted(family: Family, run: Run) {
    family.counted = Math.max(family.counted, run.seq);
    // A retry may have run some of them again since they were looked at.
    if (run.seq < family.round) return;
    const states = [...family.children.values()].map(stateOf);
    const count = (state: string) => states.filter((other) => other === state).length;
    const truth = {
      total: states.length,
      succeeded: count('succeeded'),
      failed: count('failed'),
      cancelled: count('cancelled'),
    };
    const [said, was] = [run.children?.counts, truth].map((counts) => JSON.stringify(counts));
    this.require(said === was, () => `${family.name} counted ${said} of children that were ${was}`);
    const isExcused = run.end?.state !== 'succeeded' || truth.succeeded === truth.total;
    this.require(isExcused, () => `${family.name} succeeded with children that were ${was}`);
  }
}

function stateOf({ task, isDeleted }: { task: Task; isDeleted: boolean }) {
  if (task.succeeded > 0) return 'succeeded';
  if (task.open.length > 0) return isDeleted ? 'cancelled' : 'unfinished';
  return task.state === 'done' ? 'failed' : 'cancelled';
}
