### Only the person's own page uses these.

seats = { $count ->
    [1] { $item }
   *[other] { $item } { $count }자리
}
apply = { $items } 신청
hold = { apply }
cancel = { $items } 취소 요청
confirm = { $items } 확정 요청
promote = { $items } 대기 순서 도달
lapse = { $items } 확정 기한 만료
withdraw = 운영자가 { $items } 취소
at-credits = { $request }, { $credits }학점
in-place-of = { $request }, { $items } 대신
or-wait = { $request }, 정원이 차면 대기

refused = { $why }
granted = { "" }
confirmed = { "" }
waitlisted = 당시 대기 { $place }번이었습니다.
held = 확정 기한: { $time }
offered = { held }
moved = 옮겨진 항목: { $items }
gave-up = 취소된 항목: { $items }
lost = { gave-up }
left = 대기가 취소된 항목: { $items }
nothing-to-cancel = 바뀐 것은 없습니다.
already = { nothing-to-cancel }

by-another = 운영자나 다른 시스템이 대신 요청했습니다.
overrode = 운영자가 예외로 처리했습니다.
reason = 사유: { $reason }
