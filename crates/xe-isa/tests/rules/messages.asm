// Sends.
.kernel messages
send.ugm (32) r2 r4 null:0 0x0 0x08200580 {$0}
send.smpl (16) r2 r8 null:0 0x0 0x0243A0FC {$0} // ! unknown-message?
send.ugm (32) null r4 null:0 0x0 0x08200580 {$0} // ! payload-registers
send.ugm (32) null r4 r6:2 0x0 0x08000584 {$0} // ! payload-overlap?
send.ugm (32) r2 r4 null:0 0x0 0x04100580 {$0} // ! message-lengths
send.ugm (32) null r4 r8:1 0x0 0x08000584 {$0} // ! message-lengths
send.ugm (16) r2 r4 null:0 0x0 0x0210D580 {$0} // ! message-lanes
send.ugm (16) r2 r4 null:0 0x0 0x04100180 {$0} // ! message-shape
send.slm (16) r2 r4 null:0 0x0 0x04100580 {$0} // ! message-address
send.ugm (16) r2 r4 null:0 0x2000 0x04100580 {$0} // ! message-offset
send.slm (16) null r4 r5:1 0x0 0x02000513 {$0} // ! shared-atomic
send.slm (16) null r4 r5:2 0x0 0x0200070C {$0} // ! shared-atomic
send.slm (16) null r4 r5:4 0x0 0x02000712 {$0}
send.ugm (32) r8 r4 null:0 0x0 0x09004580 {$0} // ! message-size
send.ugm (16) null r4 r6:1 0x0 0x040E058C {$0} // ! cache-policy
send.slm (16) r2 r4 null:0 0x0 0x02180500 {$0} // ! cache-policy
(W) send.gtwy (1) null r127 null:0 0x0 0x02000010 {$0} // ! end-of-thread
send.ugm (16) r2 r4 null:0 a0.0 0x42100500 {$0} // ! scratch-size?
