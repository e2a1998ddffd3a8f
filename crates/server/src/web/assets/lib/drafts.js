// The editor's drafts, which the browser keeps for each user. A window has its own, and a new one gets the latest.

/** @typedef {{texts: string[], current: number, database: string}} Drafts */

/** @param {string} user @returns {Drafts} */
export function loadDrafts(user) {
  const kept = sessionStorage.getItem(`skep.drafts.${user}`) ?? localStorage.getItem(`skep.drafts.${user}`);
  return kept ? JSON.parse(kept) : { texts: [""], current: 0, database: "default" };
}

/** @param {string} user @param {Drafts} drafts */
export function saveDrafts(user, drafts) {
  try {
    for (const storage of [sessionStorage, localStorage])
      storage.setItem(`skep.drafts.${user}`, JSON.stringify(drafts));
  } catch {
    // Drafts that outgrow the browser's storage last as long as the page.
  }
}
