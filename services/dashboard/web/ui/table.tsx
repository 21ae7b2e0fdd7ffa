import type { ComponentChildren } from 'preact';
import type { Paged } from '../use-data.ts';
import { Await } from './layout.tsx';

export interface Column<Row> {
  readonly head: string;
  readonly cell: (row: Row) => ComponentChildren;
  /** Figures line up on the right; actions do too, under a heading that only screen readers get. */
  readonly kind?: 'figure' | 'actions';
}

interface Layout<Row> {
  /** False stands for a column that this viewer does not get. */
  columns: readonly (Column<Row> | false)[];
  /** For rows with no `id` in a list that refreshes, so that an open dialog or the focus stays with its own row. */
  keyOf?: (row: Row) => string;
}

/** On a narrow screen each row becomes a list of labelled values. */
export function Table<Row>({ rows, columns: given, keyOf }: Layout<Row> & { rows: readonly Row[] }) {
  const columns = given.filter((column) => column !== false);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ head, kind }) => (
              <th key={head} scope="col" class={kind}>
                <span class={kind === 'actions' ? 'unseen' : undefined}>{head}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, position) => (
            <tr key={keyOf?.(row) ?? (row as { id?: unknown }).id ?? position}>
              {columns.map(({ head, kind, cell }) => (
                <td key={head} class={kind} data-label={head}>
                  <div>{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function PagedTable<Row>(props: Layout<Row> & { pages: Paged<Row>; empty: ComponentChildren }) {
  const { pages, empty, ...layout } = props;
  const { previous, next } = pages;
  return (
    <>
      <Await data={pages}>
        {({ data }) => {
          if (data.length > 0) return <Table rows={data} {...layout} />;
          return (previous ?? next) ? <p class="empty muted">Nothing on this page.</p> : empty;
        }}
      </Await>
      {(previous ?? next) && (
        <footer class="row end">
          <button aria-disabled={!previous} onClick={previous}>
            Previous
          </button>
          <button aria-disabled={!next} onClick={next}>
            Next
          </button>
        </footer>
      )}
    </>
  );
}
