import { books, type BookTables } from './books.ts';
import { creators, type CreatorTables } from './creators.ts';
import { events, type EventTables } from './events.ts';
import { inbox, type InboxTables } from './inbox.ts';
import { log, type LogTables } from './log.ts';
import { merchants, type MerchantTables } from './merchants.ts';
import { sales, type SaleTables } from './sales.ts';
import { work, type WorkTables } from './work.ts';

export type Tables = MerchantTables &
  LogTables &
  WorkTables &
  InboxTables &
  SaleTables &
  CreatorTables &
  BookTables &
  EventTables;

/** Run once each, in the order of their names. One that has been released never changes: add another. */
export const MIGRATIONS: Readonly<Record<string, string>> = {
  '0001-merchants': merchants,
  '0002-log': log,
  '0003-work': work,
  '0004-inbox': inbox,
  '0005-sales': sales,
  '0006-creators': creators,
  '0007-books': books,
  '0008-events': events,
};
