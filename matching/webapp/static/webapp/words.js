// The API's codes, in words for members. An error's `message` is meant for developers.

const ERRORS = {
  account_exists: "This address already has an account. Sign in instead.",
  address_refused: "This address cannot be used here. Try another.",
  already_decided: "You had already answered this person.",
  already_matched: "You two have already matched.",
  automatic: "These tickets come by themselves.",
  bad_code: "That code is wrong, or has expired.",
  bad_credentials: "The address or the password is wrong.",
  bad_image: "That file is not a picture that we can read. Try a JPEG, PNG, WebP or HEIC.",
  bad_ticket: "That link or code has been used, or has expired. Ask for a new one.",
  banned: "This account is banned.",
  cap_reached: "You have as many tickets as one person may.",
  ceiling_reached: "That is a lot of likes for one day.",
  conflict: "Something else changed this at the same moment. Try again.",
  disqualified: "You have been disqualified from this raffle.",
  enter_first: "Enter the raffle first.",
  forbidden: "You cannot do that.",
  invalid: "Something here is not right. Please check it.",
  likes_spent: "You have used today’s likes. More come at noon.",
  mandatory_first: "Do the required steps first.",
  no_account: "This address has no account.",
  no_referrals: "This raffle gives no tickets for friends.",
  no_results: "This raffle has not closed yet.",
  not_eligible: "This raffle’s rules on age or country leave you out.",
  not_found: "That is no longer available.",
  not_in_plan: "Your plan does not include this.",
  nothing_to_undo: "That pass can no longer be undone.",
  offline: "There is no connection. Try again when you are back online.",
  phone_refused: "We cannot text that number. Use a mobile number, with its country code.",
  phone_required: "Verify your phone number before you like anyone.",
  phone_taken: "Another account has this number.",
  photos_changed: "Your photos were changed on another device. Try again.",
  prize_claimed: "You have already claimed this prize.",
  prize_forfeited: "It is too late to claim this prize.",
  profile_incomplete: "Add a bio and a photo first.",
  raffle_not_open: "This raffle is not taking entries now.",
  rebuilding: "We are sorting the cards.",
  request_timeout: "The connection is too slow. Try again.",
  self_referral: "That is your own code.",
  server_error: "Something failed on our side. Please try again.",
  suspended: "This account is suspended.",
  throttled: "That was too many tries.",
  too_large: "That is too large to send.",
  too_many_photos: "You have six photos. Remove one first.",
  too_many_unreported: "We cannot show more cards right now. Try again later.",
  unavailable: "The service is having a moment.",
  under_age: "You must be 18 or older to join.",
  under_review: "A moderator is looking at your profile. You can like people again afterwards.",
  unknown_referral: "Nobody in this raffle has that code.",
  weak_password: "That password is too easy to guess. Avoid common ones, your name, and digits alone.",
  wrong_code: "That is not the secret code.",
};

const FIELD_ERRORS = {
  blank: "This cannot be empty.",
  invalid: "This does not look right.",
  invalid_choice: "Choose one of the options.",
  max_length: "This is too long.",
  max_value: "This is too high.",
  min_length: "Choose at least one.",
  min_value: "This is too low.",
  required: "This is needed.",
};

export const explainField = (code) => FIELD_ERRORS[code] ?? ERRORS[code] ?? FIELD_ERRORS.invalid;

/** New codes will come, so there are words for an unknown one too. */
export function explain({ code, retry_after, details, field_codes }) {
  if (code === "invalid" && field_codes?.file) return ERRORS.bad_image; // An empty one.
  const sentences = [ERRORS[code] ?? "Something went wrong. Please try again.", details?.reason];
  if (details?.until) sentences.push(`It ends on ${day(details.until)}.`);
  if (details?.appeal_token) sentences.push("The e-mail that we sent you says how to appeal.");
  if (details?.appeal === "waiting") sentences.push("Your appeal is waiting for a moderator.");
  if (details?.appeal === "refused") sentences.push("Your appeal was refused.", details.answer);
  if (retry_after && code !== "likes_spent") sentences.push(`Try again ${fromNow(retry_after)}.`);
  return sentences.filter(Boolean).join(" ");
}

export const EMPTY_FEED = {
  nobody_nearby: ["Nobody here yet", "Nobody nearby fits what you are looking for."],
  seen_everyone: ["You have seen everyone", "New people join all the time, so come back later."],
  paused: ["You are paused", "Nobody new sees you, and you see nobody new. Your matches stay."],
  phone_required: ["One more step", "Verify a phone number to start meeting people."],
  under_review: ["Your profile is being reviewed", "A moderator will look at it soon. Your matches stay."],
  allowance_spent: ["That is all for today", "More people come at noon."],
};

export const LOOSEN = {
  max_distance_km: "A greater distance would help most.",
  age: "A wider range of ages would help most.",
  seeks: "Being open to more genders would help most.",
};

export const GENDERS = { woman: "Woman", man: "Man", nonbinary: "Non-binary" };
export const SEEKS = { woman: "Women", man: "Men", nonbinary: "Non-binary people" };

export const REPORT_REASONS = {
  harassment: "Harassment",
  spam: "Spam",
  scam: "A scam",
  fake_profile: "A fake profile",
  inappropriate: "Inappropriate content",
  underage: "Under 18",
  offline_harm: "Harm outside the app",
  other: "Something else",
};

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const day = (time) => new Date(time).toLocaleDateString(undefined, { day: "numeric", month: "short" });
export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });
export const when = (time) => (new Date(time).toDateString() === new Date().toDateString() ? clock : day)(time);

function fromNow(seconds) {
  const [unit, size] = seconds > 5400 ? ["hour", 3600] : seconds > 90 ? ["minute", 60] : ["second", 1];
  return `in ${count(Math.ceil(seconds / size), unit)}`;
}
