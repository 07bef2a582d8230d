/** Sends `firstBody` and the messages of the following pages, then builds one result from all of their items. */
type FetchAllPages = (
  kit: Kit, topic: string, name: string, firstBody: string, buildResult: (head: any, data: any) => any,
) => Promise<any>;

/** The expression in pages.js, which toolset/script.go binds around the prelude. */
declare const fetchAllPages: FetchAllPages;
