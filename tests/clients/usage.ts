// What an app would write. It is compiled and never run: each line under @ts-expect-error must fail to compile.
import createClient from "openapi-fetch";
import type { components, paths } from "./api.js";

type Schemas = components["schemas"];
const api = createClient<paths>();

const { data: me, error } = await api.PATCH("/api/v1/me/", { body: { bio: "New in town." } });
if (error) {
  error.error.field_codes["bio"] satisfies string[] | undefined;
} else {
  me satisfies Required<Schemas["Me"]>;
  me.seeks satisfies Schemas["Gender"][];
  me.photos[0] satisfies { width: number | null; height: number | null; blurhash: string | null };
}

const { data: page } = await api.GET("/api/v1/feed/", { params: { query: { limit: 20 } } });
page!.empty_reason satisfies Schemas["EmptyReason"] | null;
null satisfies Schemas["FeedPage"]["empty_reason"];

await api.POST("/api/v1/reports/", { body: { profile: "id", reason: "scam" } });
await api.POST("/api/v1/decisions/look-again/", { body: {} });
await api.POST("/api/v1/swipes/", { body: { swipes: [{ profile: "id", decision: "seen" }] } });
({ dealbreakers: { height: { min: 160 } } }) satisfies Schemas["PatchedMeRequest"];
({ file: new Blob() }) satisfies Schemas["PhotoUploadRequest"];

const { data: exported } = await api.GET("/api/v1/account/export/");
exported!.messages[0].text satisfies string;
exported!.profile.name satisfies string;

// @ts-expect-error
({ nmae: "Ada" }) satisfies Schemas["PatchedMeRequest"];
// @ts-expect-error
({ profile: "id", decision: "seen" }) satisfies Schemas["DecisionRequest"];
// @ts-expect-error
({ file: "photo.jpg" }) satisfies Schemas["PhotoUploadRequest"];
